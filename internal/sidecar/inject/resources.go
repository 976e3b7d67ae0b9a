package inject

import (
	"encoding/json"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"
)

// Resources are those of each injected container. The two never run together, so a pod is charged for one.
type Resources corev1.ResourceRequirements

// DefaultResources fit a LimitRange of 1 CPU and 512Mi.
func DefaultResources() Resources {
	return Resources{
		Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("50m"), corev1.ResourceMemory: resource.MustParse("96Mi")},
		Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("1"), corev1.ResourceMemory: resource.MustParse("512Mi")},
	}
}

// Set replaces the resources by those in YAML or JSON. It implements pflag.Value.
func (r *Resources) Set(text string) error {
	var read Resources
	if err := yaml.UnmarshalStrict([]byte(text), &read); err != nil {
		return errors.New("this is not a container's resources, such as {requests: {cpu: 100m}, limits: {memory: 256Mi}}")
	}
	for name, request := range read.Requests {
		if limit, limited := read.Limits[name]; limited && request.Cmp(limit) > 0 {
			return fmt.Errorf("the request for %s, %s, is above its limit, %s", name, &request, &limit)
		}
	}
	*r = read
	return nil
}

func (r *Resources) String() string {
	text, _ := json.Marshal(r) // Quantities always encode.
	return string(text)
}

// Type implements pflag.Value.
func (*Resources) Type() string { return "YAML" }
