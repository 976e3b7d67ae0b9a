# From VirtualService shop/web
# From DestinationRule shop/web
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata:
  name: web
  namespace: shop
spec:
  routes:
  - matches:
    - path:
        prefix: /kept
      from:
        service: front
        stack: shop
    to:
    - service: admin
  - matches:
    - path:
        prefix: /zone
    respond:
      status: 500
  - matches:
    - path:
        prefix: /missing
    respond:
      status: 500
  - matches:
    - path:
        prefix: /status
    respond:
      status: 500
  - matches:
    - path:
        prefix: /split
    to:
    - service: web
      weight: 9
    - service: web
      revision: v2
      weight: 1
      responseHeaders:
        set:
        - x-canary=1
    retry:
      attempts: 0
  - respond:
      status: 404
  policy:
    loadBalancer: leastRequest
    limits:
      maxConnections: 7
# input.yaml:3:40: warning[import-ignored]: VirtualService shop/web: metadata.labels: labels are not copied; add those that you need to the RouteSet
# input.yaml:5:16: error[import-unsupported]: VirtualService shop/web: spec.hosts[1]: Istio does not read "web.shop" as a Service of the cluster, so the host is left out; if it is one, write NAME or NAME.NAMESPACE.svc.cluster.local
# input.yaml:5:26: error[import-unsupported]: VirtualService shop/web: spec.hosts[2]: "*.example.com" is a wildcard and a RouteSet is for one Service, so the host is left out; name each Service
# input.yaml:6:3: error[import-unsupported]: VirtualService shop/web: spec.tcp: a RouteSet routes HTTP only, so these routes are left out; let such traffic go to the Service that it addresses
# input.yaml:9:41: error[import-unsupported]: VirtualService shop/web: spec.http[0].match[0].headers[@request.auth.claims.group]: a RouteSet cannot match on JWT claims, so the match is left out and later rules get its requests; check the claim in the backend
# input.yaml:10:31: error[import-unsupported]: VirtualService shop/web: spec.http[0].match[1].sourceLabels: a RouteSet knows callers by one service label and one revision label, and tier is neither, so the match is left out and later rules get its requests; tell callers apart by their app and version labels
# input.yaml:11:30: error[import-unsupported]: VirtualService shop/web: spec.http[0].match[2].header: this field is unknown or has no counterpart in a RouteSet, so the match is left out and later rules get its requests; correct it if it is misspelt, or do without it
# input.yaml:12:7: error[import-unsupported]: VirtualService shop/web: spec.http[0].match[3]: a RouteSet refuses this as path.regexp (invalid or unsupported Perl syntax in `(?!`), so the match is left out and later rules get its requests; use RE2 syntax, which has no lookaround or backreferences, and put \ before a literal ( [ * + or ?
# input.yaml:13:30: error[import-differs]: VirtualService shop/web: spec.http[0].match[4].sourceLabels: Istio takes callers with these labels in any namespace, and the RouteSet only those in shop; set sourceNamespace, with one match for each namespace
# input.yaml:14:5: error[import-differs]: VirtualService shop/web: spec.http[0].retries: a RouteSet that retries only requests which never reached the backend does so twice, with no limit on a try and the default back-off; add a condition such as 503 or reset to retryOn
# input.yaml:14:28: error[import-unsupported]: VirtualService shop/web: spec.http[0].retries.retryOn: a RouteSet cannot retry on "envoy-ratelimited", so that condition is left out; use HTTP codes, 5xx, reset or gRPC statuses
# input.yaml:15:31: error[import-unsupported]: VirtualService shop/web: spec.http[0].headers.request.set[x-peer]: Istio expands %NAME% in a value and a RouteSet sends plain text, so the edit is left out; use a fixed value, with %% for a percent sign
# input.yaml:17:5: error[import-unsupported]: VirtualService shop/web: spec.http[1].matches: this field is unknown or has no counterpart in a RouteSet, so the rule is left out and later rules get its requests; correct it if it is misspelt, or do without it
# input.yaml:20:39: error[import-unsupported]: VirtualService shop/web: spec.http[2].route[0].destination.subset: subset "east" of shop/web is not a revision, so the rule answers 500; see the finding about its DestinationRule
# input.yaml:22:39: error[import-unresolved]: VirtualService shop/web: spec.http[3].route[0].destination.subset: no DestinationRule in the input defines subset "v9" of shop/web, so the rule answers 500; add the DestinationRule with -f
# input.yaml:24:5: error[import-unsupported]: VirtualService shop/web: spec.http[4].fault: a RouteSet refuses this as fault.abort.httpStatus (99 is out of range), so the rule answers 500; use a number from 200 to 599
# input.yaml:27:13: warning[import-ignored]: VirtualService shop/web: spec.http[5].fault.delay: Istio injects nothing when the percentage is 0 or omitted; leaving it out changes nothing
# input.yaml:29:5: error[import-differs]: VirtualService shop/web: spec.http[5].route: to Istio shop/web without a subset is all its pods, and a RouteSet leaves out the revisions that the same rule names; give each destination and mirror a subset
# input.yaml:36:16: error[import-conflict]: VirtualService shop/web2: spec.hosts[0]: VirtualService shop/web takes precedence for this host and the two do not merge, so these rules are left out of it; join the rules in one object, or import one at a time
# input.yaml:44:5: error[import-unsupported]: DestinationRule shop/web: spec.trafficPolicy.tls: proxies do not speak TLS to a backend, so requests go in plain text; encrypt in the application or in the network
# input.yaml:45:37: error[import-unsupported]: DestinationRule shop/web: spec.trafficPolicy.loadBalancer.consistentHash.useSourceIp: a RouteSet has no counterpart for this field, so it is left out; do without it
# input.yaml:46:47: error[import-unsupported]: DestinationRule shop/web: spec.trafficPolicy.connectionPool.tcp.tcpKeepalive: a RouteSet has no counterpart for this field, so it is left out; do without it
# input.yaml:48:18: error[import-unsupported]: DestinationRule shop/web: spec.subsets[0].labels: zone=east is neither a revision label nor known to be in the selector of Service shop/web, so the subset is left out; select by one of rio.cattle.io/revision, version, app.kubernetes.io/version, or add the Service with -f
# input.yaml:50:19: error[import-unsupported]: DestinationRule shop/web: spec.subsets[2].labels: the subset and revision 3 disagree about Deployment shop/web, which is revision v2, so the subset is left out; select by one of rio.cattle.io/revision, version, app.kubernetes.io/version, or add the Service with -f
# input.yaml:59:5: invalid[import-invalid]: VirtualService shop/unreadable: spec.http[0].timeout: the value cannot be read (bad Duration: time: invalid duration "soon"), so the object is left out; correct the value
# input.yaml:62:1: error[import-unsupported]: ServiceEntry shop/outside: kind: a RouteSet has no counterpart for this kind of "networking.istio.io/v1", so the object is left out; do without it, or keep it out of the input
