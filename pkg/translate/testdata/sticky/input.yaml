# A request without the cookie is placed by its ID, which then becomes the cookie.
apiVersion: rio.cattle.io/v1beta1
kind: RouteSet
metadata: {name: web}
spec:
  routes:
  - sticky: {cookie: side}
    to: [{service: cart, revision: v1}, {service: cart, revision: v2, weight: 25}]
