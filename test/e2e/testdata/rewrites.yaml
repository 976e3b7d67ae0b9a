backends: [app]
cases:
- host: prefixes
  routes:
  - {matches: [{path: {prefix: /strip}}], rewrite: {path: /}, to: &app [{service: app}]}
  - {matches: [{path: {prefix: /slashed/}}], rewrite: {path: /bare}, to: *app}
  - {matches: [{path: {prefix: /bare}}], rewrite: {path: /slashed/}, to: *app}
  - {matches: [{path: {prefix: /c++}}], rewrite: {path: /cpp$1}, to: *app}
  - {matches: [{path: {segmentPrefix: /whole}}], rewrite: {path: /}, to: *app}
  - {matches: [{path: {segmentPrefix: /part}}], rewrite: {path: /piece}, to: *app}
  - {rewrite: {path: /root}, to: *app}
  requests:
  - {url: /strip, path: /}
  - {url: /strip/, path: /}
  - {url: "/strip/me?keep=/strip", path: "/me?keep=/strip"}
  - {url: /stripes, path: /es}
  - {url: /strip//me, path: /me}
  - {url: /strip../up, status: 400, tries: 0}
  - {url: /strip., status: 400}
  - {url: /strip..x, path: /..x}
  - {url: /slashed/, path: /bare}
  - {url: /slashed/leaf, path: /bare/leaf}
  - {url: "/bare?k=v", path: "/slashed/?k=v"}
  - {url: /bare/leaf, path: /slashed/leaf}
  - {url: /bare../leaf, path: /slashed../leaf}
  - {url: /c++/ref, path: /cpp$1/ref}
  - {url: /whole, path: /}
  - {url: /whole/leaf, path: /leaf}
  - {url: "/part?k=v", path: "/piece?k=v"}
  - {url: /part/leaf, path: /piece/leaf}
  - {url: /party, path: /root/party}
  - {url: /, path: /root}

- host: whole
  routes:
  - {matches: [{path: {exact: /one}}, {path: {regexp: "/n[0-9]+/.*"}}, {path: {prefix: /tree}}], rewrite: {path: /moved}, to: *app}
  - {matches: [{path: {prefix: /spa}}], rewrite: {fullPath: /index.html}, to: *app}
  - {rewrite: {host: "origin.test:8443"}, to: *app}
  requests:
  - {url: "/one?k=v", path: "/moved?k=v", host: whole.rewrites}
  - {url: /n7/deep/leaf, path: /moved}
  - {url: /tree/leaf, path: /moved/leaf}
  - {url: "/spa/cart/3?k=v", path: "/index.html?k=v"}
  - {url: /other, to: app, path: /other, host: "origin.test:8443"}

- host: patterns
  routes:
  - matches: [{path: {prefix: /users}}]
    rewrite: {regexp: {pattern: "^/users/([^/]+)/posts/([0-9]+)$", substitution: '/posts/\2/by/\1'}}
    to: *app
  - {rewrite: {regexp: {pattern: _, substitution: "-"}}, to: *app}
  requests:
  - {url: "/users/kim/posts/12?k=v", path: "/posts/12/by/kim?k=v"}
  - {url: /users/kim, path: /users/kim}
  - {url: "/a_b_c?d_e", path: "/a-b-c?d_e"}
