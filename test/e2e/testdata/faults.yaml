backends: [app]
cases:
- host: aborts
  routes:
  - {matches: [{path: {exact: /all}}], fault: {percentage: 100, abort: {httpStatus: 502}}, retry: {attempts: 2}, to: &app [{service: app}]}
  - {matches: [{path: {exact: /some}}], fault: {percentage: 30, abort: {httpStatus: 429}}, to: *app}
  - {matches: [{path: {exact: /own}}], fault: {percentage: 100, abortPercentage: 12.5, abort: {httpStatus: 429}}, to: *app}
  - {matches: [{path: {exact: /none}}], fault: {abort: {httpStatus: 429}}, to: *app}
  - to: *app
  requests:
  - {url: /all, status: 502, tries: 0}
  - {url: /some, shares: {app: 70, "429": 30}}
  - {url: /own, shares: {app: 87.5, "429": 12.5}}
  - {url: /none, shares: {app: 100}}
  - {shares: {app: 100}}

- host: delays
  routes:
  - {matches: [{path: {exact: /all}}], fault: {percentage: 100, delayMillis: 150}, to: *app}
  - {matches: [{path: {exact: /both}}], fault: {percentage: 100, delayMillis: 150, abort: {httpStatus: 500}}, timeoutMillis: 50, to: *app}
  - {matches: [{path: {exact: /only-delay}}], fault: {delayPercentage: 100, delayMillis: 150, abort: {httpStatus: 500}}, to: *app}
  - {matches: [{path: {exact: /only-abort}}], fault: {percentage: 100, delayPercentage: 0, delayMillis: 600000, abort: {httpStatus: 500}}, to: *app}
  requests:
  - {url: /all, to: app, minMillis: 140}
  - {url: /both, status: 500, minMillis: 140}
  - {url: /only-delay, to: app, minMillis: 140}
  - {url: /only-abort, status: 500}

- host: grpc
  routes:
  - {matches: [{path: {exact: /name}}], fault: {percentage: 100, abort: {grpcStatus: RESOURCE_EXHAUSTED}}, to: *app}
  - {matches: [{path: {exact: /number}}], fault: {percentage: 100, abort: {grpcStatus: "5"}}, to: *app}
  - {matches: [{path: {exact: /reset}}], fault: {percentage: 100, abort: {http2Status: REFUSED_STREAM}}, to: *app}
  requests:
  - {url: /name, method: POST, http2: true, send: &grpc ["content-type: application/grpc"], gets: {grpc-status: "8"}, tries: 0}
  - {url: /name, status: 429}
  - {url: /number, method: POST, http2: true, send: *grpc, gets: {grpc-status: "5"}}
  - {url: /number, status: 404}
  - {url: /reset, method: POST, http2: true, send: *grpc, gets: {grpc-status: "14"}}
  - {url: /reset, status: 503}
