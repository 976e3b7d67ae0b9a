# The shop's front end.

apiVersion: apps/v1
kind: Deployment
metadata:
  name: front   # the name stays
spec:
  selector: {matchLabels: {app: front}}
  template:
    metadata:
      labels: {app: front, version: v2}
      annotations:
        sidecar.rio.cattle.io/excludePorts: "5432, 9000-9100"
    spec:
      initContainers:
        # Needs the mesh already.
        - name: migrate
          image: shop/front:2

      containers:
        - name: app
          image: shop/front:2
          args:
            - >
              folded text
              stays folded
          # env: []

      # Nothing else may run here.
      priorityClassName: high
---
# Only a comment.
---
apiVersion: v1
kind: Service
metadata: {name: front}
spec:
    ports: [ {name: http, port: 80} ]
