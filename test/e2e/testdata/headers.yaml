backends: [app, "pair:v1", "pair:v2"]
cases:
- host: added
  routes: [{addHeaders: [x-rate=50%, "x-text=%REQ(host)%", x-sum=1+1=2, x-list=b, x-list=c, x-blank=], to: &app [{service: app}]}]
  requests:
  - {send: ["x-list: a"], sees: {x-rate: 50%, x-text: "%REQ(host)%", x-sum: 1+1=2, x-list: "a,b,c", x-blank: ""}}

- host: request
  routes:
  - requestHeaders: {remove: [X-Secret, x-both], set: [x-tier=gold, x-both=set], add: [x-via=edit, x-tier=extra]}
    addHeaders: [x-via=last]
    to: *app
  requests:
  - send: ["x-secret: 1", "x-both: sent", "x-tier: tin", "x-tier: lead", "x-via: caller", "x-kept: 1"]
    sees: {x-secret: null, x-both: set, x-tier: "gold,extra", x-via: "caller,edit,last", x-kept: "1"}
  - {sees: {x-both: set, x-via: "edit,last"}}

- host: response
  routes:
  - responseHeaders: {remove: [x-internal], set: [cache-control=no-store, x-off=5%], add: [x-via=proxy]}
    to: *app
  requests:
  - send: ["x-echo-reply: x-internal: 1", "x-echo-reply: cache-control: public", "x-echo-reply: x-via: app", "x-echo-reply: x-kept: 1"]
    gets: {x-internal: null, cache-control: no-store, x-off: 5%, x-via: "app,proxy", x-kept: "1"}
    sees: {cache-control: null}

- host: once
  routes: [{addHeaders: [x-mark=1], retry: {attempts: 1}, to: [{service: pair, revision: v1}, {service: pair, revision: v2}]}]
  requests:
  - {send: ["x-echo-status: 503", "x-echo-tries: 1"], tries: 2, sees: {x-mark: "1"}}
