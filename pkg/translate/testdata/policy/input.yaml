# A policy is part of each cluster name.
# show: clusters
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: cart}
spec:
  policy:
    hash: {header: x-user}
    limits: {maxConnections: 10, maxPendingRequests: 20, maxRequests: 30}
    retryBudget: {percentage: 25, minRetries: 5}
    outliers: {consecutiveErrors: 3, intervalMillis: 2000, ejectionMillis: 9000, maxEjectionPercentage: 50}
