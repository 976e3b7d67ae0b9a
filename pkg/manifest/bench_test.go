package manifest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// meshObjects is one service with its rules and endpoints.
func meshObjects(i int) string {
	return fmt.Sprintf(`---
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: service-%[1]d
  namespace: shop
spec:
  routes:
  - matches:
    - path:
        prefix: /api/
      headers:
        x-user:
          regexp: "tester-.*"
    to:
    - service: service-%[1]d
      revision: v2
    timeoutMillis: 2000
    retry:
      attempts: 3
  - to:
    - service: service-%[1]d
      revision: v1
      weight: 90
    - service: service-%[1]d
      revision: v2
      weight: 10
---
apiVersion: v1
kind: Service
metadata:
  name: service-%[1]d
  namespace: shop
  labels:
    app: service-%[1]d
spec:
  selector:
    app: service-%[1]d
  ports:
  - name: http
    port: 80
    targetPort: 8080
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata:
  name: service-%[1]d-abcde
  namespace: shop
  labels:
    kubernetes.io/service-name: service-%[1]d
    version: v1
addressType: IPv4
ports:
- name: http
  port: 8080
endpoints:
`, i) + strings.Repeat("- addresses:\n  - 192.0.2.1\n  conditions:\n    ready: true\n  nodeName: node-1\n  zone: zone-a\n", 6)
}

func BenchmarkLoad(b *testing.B) {
	const services = 10_000
	var whole, list strings.Builder
	list.WriteString("kind: List\nitems:")
	many := map[string]string{}
	for i := range services {
		whole.WriteString(meshObjects(i))
		list.WriteString(strings.NewReplacer("---\n", "\n- ", "\n", "\n  ").Replace(meshObjects(i)))
		many[fmt.Sprintf("%d.yaml", i)] = meshObjects(i)
	}
	for name, files := range map[string]map[string]string{
		"one file":   {"all.yaml": whole.String()},
		"one list":   {"all.yaml": list.String()},
		"many files": many,
	} {
		b.Run(name, func(b *testing.B) {
			dir := writeFiles(b, files)
			b.SetBytes(int64(whole.Len()))
			b.ReportAllocs()
			for b.Loop() {
				objects, found, err := Load([]string{dir}, Options{})
				require.NoError(b, err)
				require.Empty(b, found)
				require.Len(b, objects, 3*services)
			}
		})
	}
	b.Run("one edit", func(b *testing.B) {
		before, edited := readText("f", whole.String(), Options{}, nil), strings.Replace(whole.String(), "weight: 90", "weight: 80", 1)
		for b.Loop() {
			readText("f", edited, Options{}, before)
		}
	})
}
