backends: [app]
cases:
- host: redirects
  routes:
  - {matches: [{path: {prefix: /path}}, {port: 7000, path: {exact: /seven}}], redirect: {path: /there}}
  - {matches: [{path: {prefix: /query}}], redirect: {path: "/there?own=1"}}
  - {matches: [{path: {prefix: /host}}], redirect: {host: elsewhere.test}}
  - {matches: [{path: {prefix: /secure}}], redirect: {scheme: https, code: 308}}
  - {matches: [{path: {prefix: /port}}], redirect: {port: 8443, code: 302}}
  - {matches: [{path: {prefix: /all}}], redirect: {scheme: https, host: elsewhere.test, port: 8443, path: /there, code: 303}}
  - {matches: [{path: {prefix: /docs}}], redirect: {prefix: /manual, code: 307}}
  - {matches: [{path: {segmentPrefix: /top}}], redirect: {prefix: /}}
  requests:
  - {url: "/path/leaf?k=v", status: 301, tries: 0, gets: {location: "http://redirects.answers/there?k=v"}}
  - {url: ":7000/seven", status: 301, gets: {location: "http://redirects.answers:7000/there"}}
  - {url: /path, send: ["x-forwarded-proto: https"], status: 301, gets: {location: "http://redirects.answers/there"}}
  - {url: "/query?k=v", status: 301, gets: {location: "http://redirects.answers/there?own=1"}}
  - {url: ":7000/host/leaf?k=v", status: 301, gets: {location: "http://elsewhere.test/host/leaf?k=v"}}
  - {url: "/secure?k=v", status: 308, gets: {location: "https://redirects.answers/secure?k=v"}}
  - {url: ":80/secure", status: 308, gets: {location: "https://redirects.answers/secure"}}
  - {url: ":7000/port", status: 302, gets: {location: "http://redirects.answers:8443/port"}}
  - {url: /all/leaf, status: 303, gets: {location: "https://elsewhere.test:8443/there"}}
  - {url: "/docs/intro?k=v", status: 307, gets: {location: "http://redirects.answers/manual/intro?k=v"}}
  - {url: /top/leaf, status: 301, gets: {location: "http://redirects.answers/leaf"}}
  - {url: /top, status: 301, gets: {location: "http://redirects.answers/"}}

- host: responses
  routes:
  - {matches: [{path: {exact: /empty}}], respond: {status: 204}}
  - respond: {status: 418, body: "100% tea, %HOSTNAME%\n"}
    responseHeaders: {set: [content-type=text/tea]}
  requests:
  - {url: /empty, status: 204, body: ""}
  - {status: 418, body: "100% tea, %HOSTNAME%\n", gets: {content-type: text/tea}, tries: 0}

- host: cors
  routes:
  - matches: [{path: {prefix: /private}}]
    cors:
      allowOrigins: [{exact: "https://one.test"}, {regexp: 'https://[a-z]+\.two\.test'}]
      allowMethods: [PUT, DELETE]
      allowHeaders: [x-token]
      exposeHeaders: [x-left]
      maxAgeSeconds: 600
      allowCredentials: true
    to: &app [{service: app}]
  - {matches: [{path: {prefix: /public}}], cors: {allowOrigins: [{exact: "*"}]}, to: *app}
  - to: *app
  requests:
  - url: /private
    method: OPTIONS
    send: ["origin: https://one.test", "access-control-request-method: PUT"]
    tries: 0
    gets:
      access-control-allow-origin: https://one.test
      access-control-allow-methods: PUT,DELETE
      access-control-allow-headers: x-token
      access-control-max-age: "600"
      access-control-allow-credentials: "true"
  - url: /private
    send: ["origin: https://eu.two.test"]
    to: app
    gets: {access-control-allow-origin: "https://eu.two.test", access-control-expose-headers: x-left}
  - {url: /private, send: ["origin: https://eu.two.test.three.test"], to: app, gets: {access-control-allow-origin: null}}
  - {url: /public, send: ["origin: https://any.test"], gets: {access-control-allow-origin: "https://any.test", access-control-allow-credentials: null}}
  - {url: /, send: ["origin: https://one.test"], gets: {access-control-allow-origin: null}}
