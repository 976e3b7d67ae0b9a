# From DestinationRule shop/cart
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: cart
  namespace: shop
spec:
  policy:
    loadBalancer: random
---
# From VirtualService shop/web
# From DestinationRule shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - to:
    - service: web
      revision: "1.4"
      weight: 95
    - service: web
      revision: v2
      weight: 5
    retry:
      conditions:
      - UNAVAILABLE
      - CANCELLED
  policy:
    hash:
      cookie: user
    limits:
      maxConnections: 50
      maxPendingRequests: 5
      maxRequests: 200
    retryBudget:
      percentage: 30
      minRetries: 4
    outliers:
      consecutiveErrors: 5
      intervalMillis: 5000
      ejectionMillis: 60000
      maxEjectionPercentage: 50
