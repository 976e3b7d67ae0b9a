{{- if .Values.gateway.enabled }}
{{- /* An upgrade from 0.1 with --reuse-values lacks these two. */}}
{{- $drain := dig "drainSeconds" 20 .Values.gateway }}
{{- $finish := dig "finishSeconds" 40 .Values.gateway }}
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
      terminationGracePeriodSeconds: {{ add $drain $finish }}
      {{- include "xds.pod" (list . "gateway") | nindent 6 }}
      initContainers:
      - name: bootstrap
        image: {{ include "xds.image" . | quote }}
        command: [xds]
        args:
        - inject
        - gateway
        - --server=xds.{{ .Release.Namespace }}.svc:18000
        - --
        - --node-id=$(POD_NAME).{{ .Release.Namespace }}
        - --listen=0.0.0.0:8080
        {{- if .Values.gateway.secretsNamespace }}
        - --listen-tls=0.0.0.0:8443
        {{- end }}
        {{- with .Values.gateway.trustedHops }}
        - --trusted-hops={{ int . }}
        {{- end }}
        {{- if .Values.gateway.proxyProtocol }}
        - --proxy-protocol
        {{- end }}
        - --ca=/var/run/xds/proof/ca.crt
        - --token=/var/run/xds/proof/token
        - --sds-dir=/var/run/xds/proxy
        env:
        - {name: POD_NAME, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
        - {name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}
        volumeMounts:
        - {name: proxy, mountPath: /var/run/xds/proxy}
        resources: {{ toJson .Values.gateway.resources }}
        {{- include "xds.container" . | nindent 8 }}
      containers:
      - name: envoy
        image: {{ quote .Values.envoyImage }}
        command: [envoy]
        args:
        - --config-path
        - /var/run/xds/proxy/bootstrap/envoy.json
        - --concurrency
        - {{ quote .Values.gateway.workers }}
        - --disable-hot-restart
        - --log-level
        - warn
        - --file-flush-interval-msec
        - "1000"
        # By default only a share of the connections is told to close, which grows over ten minutes.
        - --drain-strategy
        - immediate
        ports:
        - {name: http, containerPort: 8080}
        {{- if .Values.gateway.secretsNamespace }}
        - {name: https, containerPort: 8443}
        {{- end }}
        # The port opens once Envoy has its configuration.
        startupProbe: {httpGet: {path: /ready, port: 15021}, periodSeconds: 1, timeoutSeconds: 3, failureThreshold: 600}
        readinessProbe: {httpGet: {path: /ready, port: 15021}, periodSeconds: 2, timeoutSeconds: 3}
        livenessProbe:
          httpGet: {path: /ready, port: 15021}
          periodSeconds: 5
          timeoutSeconds: 5
          failureThreshold: 4
          # A frozen Envoy can neither drain nor take SIGTERM.
          terminationGracePeriodSeconds: 1
        # Envoy exits at once on SIGTERM, so its callers must have left by then.
        lifecycle:
          preStop:
            exec: {command: [/var/run/xds/proxy/xds-hook, drain, {{ $drain }}s]}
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
  {{- with .Values.gateway.service.externalTrafficPolicy }}
  externalTrafficPolicy: {{ quote . }}
  {{- end }}
  ipFamilyPolicy: PreferDualStack
  selector: {{ include "xds.labels" "gateway" }}
  ports:
  - {name: http, port: 80, targetPort: 8080}
  {{- if .Values.gateway.secretsNamespace }}
  - {name: https, port: 443, targetPort: 8443}
  {{- end }}
---
{{ include "xds.budget" (list . "xds-gateway" "gateway") }}
{{- end }}
