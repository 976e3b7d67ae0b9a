apiVersion: v1
kind: Pod
metadata: {name: old-manifest, labels: {app: front}}
spec:
  terminationGracePeriodSeconds: 1
  containers:
  - {name: app, image: "registry.example/app:1", args: [serve]}
  initContainers:
  - name: xds-setup
    image: registry.example/xds:1
    command:
    - "xds"
    args:
    - inject
    - setup
    - --dir=/var/run/xds/proxy
    - --server=xds.xds-system.svc:18000
    - "--"
    - --workload=$(POD_NAMESPACE)/front:latest
    - --node-id=$(POD_NAME).$(POD_NAMESPACE)
    - --hosts=auto
    - --access-log=failures
    - --token=/var/run/xds/token/token
    env:
    - name: POD_NAME
      valueFrom:
        fieldRef:
          fieldPath: metadata.name
    - name: POD_NAMESPACE
      valueFrom:
        fieldRef:
          fieldPath: metadata.namespace
    - name: POD_IP
      valueFrom:
        fieldRef:
          fieldPath: status.podIP
    - name: HOST_IP
      valueFrom:
        fieldRef:
          fieldPath: status.hostIP
    - name: XDS_CA
      valueFrom:
        configMapKeyRef:
          name: xds-ca
          key: ca.crt
    resources:
      limits:
        cpu: "2"
        memory: "1Gi"
      requests:
        cpu: "50m"
        memory: 96Mi
    volumeMounts:
    - name: xds-proxy
      mountPath: /var/run/xds/proxy
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      capabilities:
        drop:
        - "ALL"
      runAsUser: 64337
      runAsGroup: 64336
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      seccompProfile:
        type: RuntimeDefault
  - name: xds-proxy
    image: envoyproxy/envoy:distroless-v1.40.2
    command:
    - envoy
    args:
    - --config-path
    - /var/run/xds/proxy/envoy.json
    - --concurrency
    - "2"
    - --disable-hot-restart
    - --log-level
    - warn
    - --file-flush-interval-msec
    - "1000"
    resources:
      limits:
        cpu: "2"
        memory: "1Gi"
      requests:
        cpu: "50m"
        memory: 96Mi
    restartPolicy: Always
    volumeMounts:
    - name: xds-proxy
      mountPath: /var/run/xds/proxy
    - name: xds-token
      readOnly: true
      mountPath: /var/run/xds/token
    readinessProbe:
      httpGet:
        path: /ready
        port: 15021
      timeoutSeconds: 3
      periodSeconds: 10
      failureThreshold: 3
    startupProbe:
      httpGet:
        path: /ready
        port: 15021
      timeoutSeconds: 3
      periodSeconds: 1
      failureThreshold: 600
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      capabilities:
        drop:
        - "ALL"
      runAsUser: 64337
      runAsGroup: 64336
      runAsNonRoot: true
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      seccompProfile:
        type: RuntimeDefault
  - name: xds-capture
    image: registry.example/xds:1
    command:
    - "xds"
    args:
    - inject
    - capture
    - --dir=/var/run/xds/proxy
    - --proxy-uid=64337
    - --proxy-gid=64336
    env:
    - name: XTABLES_LOCKFILE
      value: /var/run/xds/proxy/xtables.lock
    resources:
      limits:
        cpu: "2"
        memory: "1Gi"
      requests:
        cpu: "50m"
        memory: 96Mi
    volumeMounts:
    - name: xds-proxy
      mountPath: /var/run/xds/proxy
    terminationMessagePolicy: FallbackToLogsOnError
    securityContext:
      capabilities:
        add:
        - NET_ADMIN
        - NET_RAW
        drop:
        - "ALL"
      runAsUser: 0
      runAsGroup: 0
      runAsNonRoot: false
      readOnlyRootFilesystem: true
      allowPrivilegeEscalation: false
      seccompProfile:
        type: RuntimeDefault
  volumes:
  - name: xds-proxy
    emptyDir:
      medium: Memory
  - name: xds-token
    projected:
      sources:
      - serviceAccountToken:
          audience: "xds"
          path: token
