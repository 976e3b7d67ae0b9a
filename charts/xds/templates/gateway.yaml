{{- if .Values.gateway.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: xds-gateway
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "xds.labels" "gateway" }}
automountServiceAccountToken: false
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: xds-gateway
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "xds.labels" "gateway" }}
spec:
  replicas: {{ .Values.gateway.replicas }}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {{ include "xds.labels" "gateway" }}
  template:
    metadata:
      labels: {{ include "xds.labels" "gateway" }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: xds-gateway
      {{- include "xds.pod" (list . "gateway") | nindent 6 }}
      initContainers:
      - name: bootstrap
        image: {{ quote .Values.image }}
        command: [sh, -c, 'exec xds "$@" > /var/run/xds/proxy/envoy.json', sh]
        args:
        - bootstrap
        - --gateway
        - --node-id=$(POD_NAME).{{ .Release.Namespace }}
        - --server=xds.{{ .Release.Namespace }}.svc:18000
        - --listen=0.0.0.0:8080
        {{- if .Values.gateway.secretsNamespace }}
        - --listen-tls=0.0.0.0:8443
        {{- end }}
        - --ready=0.0.0.0:15021
        - --admin-socket=/var/run/xds/proxy/admin.sock
        - --ca=/var/run/xds/proof/ca.crt
        - --token=/var/run/xds/proof/token
        - --sds-dir=/var/run/xds/proxy
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        volumeMounts:
        - {name: proxy, mountPath: /var/run/xds/proxy}
        resources: {{ toJson .Values.gateway.resources }}
        {{- include "xds.container" . | nindent 8 }}
      containers:
      - name: envoy
        image: {{ quote .Values.envoyImage }}
        command: [envoy]
        args: [--config-path, /var/run/xds/proxy/envoy.json, --concurrency, {{ quote .Values.gateway.workers }}, --disable-hot-restart, --log-level, warn, --file-flush-interval-msec, "1000"]
        ports:
        - {name: http, containerPort: 8080}
        {{- if .Values.gateway.secretsNamespace }}
        - {name: https, containerPort: 8443}
        {{- end }}
        readinessProbe: {httpGet: {path: /ready, port: 15021}, periodSeconds: 2, timeoutSeconds: 3}
        # Envoy exits at once on SIGTERM, so the load balancer must have moved on by then.
        lifecycle: {preStop: {sleep: {seconds: 20}}}
        volumeMounts:
        - {name: proxy, mountPath: /var/run/xds/proxy}
        - {name: proof, mountPath: /var/run/xds/proof, readOnly: true}
        resources: {{ toJson .Values.gateway.resources }}
        {{- include "xds.container" . | nindent 8 }}
      volumes:
      - {name: proxy, emptyDir: {medium: Memory}}
      - name: proof
        projected:
          sources:
          - serviceAccountToken: {audience: xds, path: token}
          - configMap: {name: xds-ca}
---
apiVersion: v1
kind: Service
metadata:
  name: xds-gateway
  namespace: {{ quote .Release.Namespace }}
  labels: {{ include "xds.labels" "gateway" }}
  annotations: {{ toJson .Values.gateway.service.annotations }}
spec:
  type: {{ .Values.gateway.service.type }}
  selector: {{ include "xds.labels" "gateway" }}
  ports:
  - {name: http, port: 80, targetPort: 8080}
  {{- if .Values.gateway.secretsNamespace }}
  - {name: https, port: 443, targetPort: 8443}
  {{- end }}
---
{{ include "xds.budget" (list . "xds-gateway" "gateway") }}
{{- end }}
