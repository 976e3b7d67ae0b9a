backends: [chat]
cases:
- host: chat
  requests:
  - {socket: 0, status: 101, to: chat}
  - {send: ["connection: Upgrade, HTTP2-Settings", "upgrade: h2c", "http2-settings: AAMAAABk"], to: chat}
  - {send: ["connection: Upgrade", "upgrade: TLS/1.2"], to: chat}

- host: rooms
  routes:
  - {matches: [{path: {exact: /closed}}], websocket: false, to: &chat [{service: chat}]}
  - {matches: [{path: {exact: /open}}], websocket: true, to: *chat}
  - {matches: [{path: {exact: /timed}}], timeoutMillis: 1000, to: *chat}
  - to: *chat
  requests:
  - {url: /closed, socket: 0, status: 403}
  - {url: /closed, to: chat}
  - {url: /closed, send: ["connection: Upgrade", "upgrade: TLS/1.2"], to: chat}
  - {url: /open, socket: 0, status: 101}
  - {url: /timed, socket: 1200, status: 101}
  - {socket: 0, status: 101}
