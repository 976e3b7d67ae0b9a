{{- if .Values.injection.enabled }}
{{- $failOpen := "has(object.metadata.annotations) && object.metadata.annotations.exists(k, k == 'sidecar.rio.cattle.io/failOpen' && object.metadata.annotations[k] == 'true')" }}
{{- $injected := "has(object.spec.initContainers) && object.spec.initContainers.exists(c, c.name == 'xds-setup')" }}
{{- $ca := dig "data" "ca.crt" "" (lookup "v1" "ConfigMap" .Release.Namespace "xds-ca") }}
# Each pod goes to one of two webhooks, which differ in what happens when no replica answers.
# A pod that may start without routing, or that has its sidecar already, is admitted as it is.
# Any other is refused, and its controller tries again.
# caBundle starts as the running server's, so that no pod is refused for want of it. The server keeps it current.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: xds
  labels:
    app.kubernetes.io/name: xds
webhooks:
{{- range $policy, $name := dict "Fail" "pod-needs-xds-server" "Ignore" "fail-open" }}
- name: {{ $name }}.sidecar.rio.cattle.io
  failurePolicy: {{ $policy }}
  admissionReviewVersions: [v1]
  sideEffects: None
  timeoutSeconds: {{ eq $policy "Fail" | ternary 10 5 }}
  clientConfig:
    service: {namespace: {{ $.Release.Namespace | quote }}, name: xds, port: 443, path: /inject}
    {{- with $ca }}
    caBundle: {{ b64enc . }}
    {{- end }}
  rules:
  - {operations: [CREATE], apiGroups: [""], apiVersions: [v1], resources: [pods], scope: Namespaced}
  namespaceSelector:
    matchExpressions:
    - {key: rio.cattle.io/inject, operator: In, values: [enabled]}
    # The server must be able to start without itself, and so must DNS.
    - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, {{ $.Release.Namespace | quote }}]}
    {{- with $.Values.namespaces }}
    - {key: kubernetes.io/metadata.name, operator: In, values: {{ toJson . }}}
    {{- end }}
  objectSelector:
    matchExpressions:
    - {key: rio.cattle.io/inject, operator: NotIn, values: [disabled, "false"]}
  matchConditions:
  - name: pod-network
    expression: "!has(object.spec.hostNetwork) || !object.spec.hostNetwork"
  - name: without-a-server
    expression: {{ printf "%s((%s) || (%s))" (eq $policy "Fail" | ternary "!" "") $failOpen $injected | quote }}
{{- end }}
{{- end }}
