package v1beta1

import (
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Service is a Rio Service. Its ports, revisions and weights affect routing; the rest is only stored.
//
// +genclient
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:printcolumn:name=Image,type=string,JSONPath=`.spec.image`
// +kubebuilder:printcolumn:name=Age,type=date,JSONPath=`.metadata.creationTimestamp`
type Service struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// Spec holds the ports, the revisions and the workload.
	Spec ServiceSpec `json:"spec,omitzero"`
	// Status is what a workload controller last saw.
	Status ServiceStatus `json:"status,omitzero"`
}

// ServiceList is a list of Services.
//
// +kubebuilder:object:root=true
type ServiceList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`

	Items []Service `json:"items"`
}

// ServiceSpec describes the latest revision of a service, and lists the others.
type ServiceSpec struct {
	ServiceUnversionedSpec `json:",inline"`
	StackScoped            `json:",inline"`

	// Revisions are the revisions besides latest, by name.
	Revisions map[string]ServiceRevision `json:"revisions,omitempty" check:"label"`
}

// ServiceRevision is one revision of a service.
type ServiceRevision struct {
	// Spec overrides the service's own.
	Spec ServiceUnversionedSpec `json:"spec,omitzero"`
	// Weight is the revision's share of the default route, in percent.
	Weight int `json:"weight,omitempty" check:"weight"`
	// Promote sends all of the default route to this revision.
	Promote bool `json:"promote,omitempty"`
	// Status is what a workload controller last saw of this revision.
	Status ServiceStatus `json:"status,omitzero"`
}

// ServiceUnversionedSpec describes the workload of one revision.
type ServiceUnversionedSpec struct {
	// Labels go on the workload's pods.
	Labels map[string]string `json:"labels,omitempty"`
	// Metadata is free-form data about the workload.
	Metadata map[string]string `json:"metadata,omitempty"`
	// Scale is the number of replicas.
	Scale int `json:"scale,omitempty"`
	// BatchSize is the number of replicas that an update replaces at once.
	BatchSize int `json:"batchSize,omitempty"`
	// UpdateOrder is start-first or stop-first.
	UpdateOrder string `json:"updateOrder,omitempty"`
	// UpdateStrategy is rolling (the default) or on-delete.
	UpdateStrategy string `json:"updateStrategy,omitempty"`
	// DeploymentStrategy is parallel (the default) or ordered.
	DeploymentStrategy string `json:"deploymentStrategy,omitempty"`

	PodConfig        `json:",inline"`
	PrivilegedConfig `json:",inline"`

	// Sidekicks are further containers, by name. Their ports count as the service's.
	Sidekicks map[string]SidekickConfig `json:"sidekicks,omitempty"`

	ContainerConfig `json:",inline"`
}

// PodConfig holds the settings that all containers of a replica share.
type PodConfig struct {
	// Hostname is the replica's host name.
	Hostname string `json:"hostname,omitempty"`
	// Global runs one replica on each node.
	Global bool `json:"global,omitempty"`
	// Scheduling says where replicas run.
	Scheduling Scheduling `json:"scheduling,omitzero"`
	// StopGracePeriodSeconds is how long a container has to stop before it is killed.
	StopGracePeriodSeconds *int `json:"stopGracePeriod,omitempty"`
	// RestartPolicy is never, on-failure or always (the default).
	RestartPolicy string `json:"restart,omitempty"`
	// DNS lists name servers.
	DNS []string `json:"dns,omitempty"`
	// DNSOptions are resolver options.
	DNSOptions []string `json:"dnsOptions,omitempty"`
	// DNSSearch lists search domains.
	DNSSearch []string `json:"dnsSearch,omitempty"`
	// ExtraHosts are HOST:IP entries for /etc/hosts.
	ExtraHosts []string `json:"extraHosts,omitempty"`
	// GlobalPermissions hold in every namespace.
	GlobalPermissions []Permission `json:"globalPermissions,omitempty"`
	// Permissions hold in the stack's namespace.
	Permissions []Permission `json:"permissions,omitempty"`
}

// PrivilegedConfig says which namespaces a replica shares with its node.
type PrivilegedConfig struct {
	// NetworkMode is default or host.
	NetworkMode string `json:"net,omitempty"`
	// IpcMode is default or host.
	IpcMode string `json:"ipc,omitempty"`
	// PidMode is default or host.
	PidMode string `json:"pid,omitempty"`
}

// Scheduling says where replicas run.
type Scheduling struct {
	// Node picks the nodes.
	Node NodeScheduling `json:"node,omitzero"`
	// Scheduler is the name of the scheduler.
	Scheduler string `json:"scheduler,omitempty"`
}

// NodeScheduling picks nodes by name or by label expressions.
type NodeScheduling struct {
	// NodeName is the one node to run on.
	NodeName string `json:"nodeName,omitempty"`
	// RequireAll lists expressions that must all hold.
	RequireAll []string `json:"requireAll,omitempty"`
	// RequireAny lists expressions of which one must hold.
	RequireAny []string `json:"requireAny,omitempty"`
	// Preferred lists expressions that should hold.
	Preferred []string `json:"preferred,omitempty"`
}

// Permission grants access to the Kubernetes API, as a role or as one rule.
type Permission struct {
	// Role is the name of an existing role.
	Role string `json:"role,omitempty"`
	// Verbs are the allowed verbs.
	Verbs []string `json:"verbs,omitempty"`
	// APIGroup is the group of the resource.
	APIGroup string `json:"apiGroup,omitempty"`
	// Resource is the plural name of the resource.
	Resource string `json:"resource,omitempty"`
	// URL is a path that is not a resource.
	URL string `json:"url,omitempty"`
	// Name limits the rule to one object.
	Name string `json:"name,omitempty"`
}

// ServiceStatus is the state of a workload.
type ServiceStatus struct {
	// DeploymentStatus is the status of the workload's Deployment.
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	DeploymentStatus *appsv1.DeploymentStatus `json:"deploymentStatus,omitempty"`
	// ScaleStatus counts the replicas.
	ScaleStatus *ScaleStatus `json:"scaleStatus,omitempty"`
	// Conditions are the latest observations.
	Conditions []Condition `json:"conditions,omitempty"`
}

// ScaleStatus counts replicas by state.
type ScaleStatus struct {
	// Ready replicas pass their checks.
	Ready int `json:"ready,omitempty"`
	// Unavailable replicas are wanted but not serving.
	Unavailable int `json:"unavailable,omitempty"`
	// Available replicas are serving.
	Available int `json:"available,omitempty"`
	// Updated replicas run the current spec.
	Updated int `json:"updated,omitempty"`
}

// Condition is one observation about a Service, Stack or Volume.
type Condition struct {
	// Type names the condition.
	Type string `json:"type,omitempty"`
	// Status is True, False or Unknown.
	Status corev1.ConditionStatus `json:"status,omitempty"`
	// LastUpdateTime is when the condition was last written.
	LastUpdateTime string `json:"lastUpdateTime,omitempty"`
	// LastTransitionTime is when the status last changed.
	LastTransitionTime string `json:"lastTransitionTime,omitempty"`
	// Reason is the cause in one word.
	Reason string `json:"reason,omitempty"`
	// Message is the cause in full.
	Message string `json:"message,omitempty"`
}
