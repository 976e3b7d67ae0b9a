backends: [hit, miss, third, library]
cases:
- host: order
  routes:
  - {name: narrow, matches: [{path: {prefix: /books/rare}}], to: [{service: hit}]}
  - {name: wide, matches: [{path: {prefix: /books}}, {headers: {x-shelf: {}}}], to: [{service: third}]}
  - {name: both, matches: [{path: {exact: /loan}, method: {exact: DELETE}}], to: [{service: hit}]}
  requests:
  - {url: /books/rare/1, to: hit}
  - {url: /books/common, to: third}
  - {url: /maps, send: ["x-shelf: 4"], to: third}
  - {url: /loan, method: DELETE, to: hit}
  - {url: /loan, status: 404, tries: 0}
  - {url: /maps, method: DELETE, status: 404}

# Unlike the host above, this one is also a Service.
- host: library
  routes: [{matches: [{path: {exact: /desk}}], to: [{service: hit}]}]
  requests:
  - {url: /desk, to: hit}
  - {url: /stairs, to: library}

- host: paths
  routes:
  - matches:
    - path: {exact: /map}
    - path: {prefix: /book}
    - path: {segmentPrefix: /shelf}
    - path: {segmentPrefix: /a.b/}
    - path: {regexp: "/isbn/[0-9]+|/issn"}
    to: [{service: hit}]
  - to: [{service: miss}]
  requests:
  - {url: "/map?floor=2", to: hit, path: "/map?floor=2"}
  - {url: /map/, to: miss}
  - {url: /Map, to: miss}
  - {url: /bookcase, to: hit}
  - {url: "/x?/book", to: miss}
  - {url: /shelf, to: hit}
  - {url: "/shelf?row=1", to: hit}
  - {url: /shelf/7, to: hit}
  - {url: /shelfish, to: miss}
  - {url: /a.b/c, to: hit}
  - {url: /axb/c, to: miss}
  - {url: "/isbn/42?full", to: hit}
  - {url: /isbn/42x, to: miss}
  - {url: /old/issn, to: miss}
  - {url: /issn, to: hit}

- host: normalized
  routes:
  - {matches: [{path: {prefix: /staff/}}], to: [{service: hit}]}
  - to: [{service: miss}]
  requests:
  - {url: /lobby/../staff/rota, to: hit, path: /staff/rota}
  - {url: /lobby/%2e%2e/staff/rota, to: hit, path: /staff/rota}
  - {url: "/lobby/..;v=1/staff/rota", to: hit, path: /staff/rota}
  - {url: "/lobby/%2e%2e;v=1/staff/rota", status: 400, tries: 0}
  - {url: /lobby/..%2Fstaff/rota, status: 400, tries: 0}
  - {url: /lobby/%%32e%%32e/staff/rota, status: 400, tries: 0}
  - {url: /staff/%00, status: 400, tries: 0}
  - {url: /./staff/rota, to: hit, path: /staff/rota}
  - {url: /%73taff/rota, to: hit, path: /staff/rota}
  - {url: '/staff\rota', to: hit, path: /staff/rota}
  - {url: "/staff/a|b", to: hit, path: /staff/a%7Cb}
  - {url: /staff/../lobby, to: miss, path: /lobby}
  - {url: /staff%2Frota, to: miss, path: /staff%2Frota}
  - {url: /staff//rota, to: hit, path: /staff//rota}

- host: big-regexp
  routes:
  - {matches: [{path: {regexp: "/card/[a-f0-9]{150}"}}], to: [{service: hit}]}
  - to: [{service: miss}]
  requests:
  - {url: /card/012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789012345678901234567890123456789, to: hit}
  - {url: /card/0123, to: miss}

- host: methods
  routes:
  - {matches: [{method: {exact: delete}}, {method: {prefix: pa}}, {method: {regexp: "P(UT|OST)"}}], to: [{service: hit}]}
  - to: [{service: miss}]
  requests:
  - {method: DELETE, to: hit}
  - {method: PATCH, to: hit}
  - {method: PUT, to: hit}
  - {method: GET, to: miss}

- host: schemes
  routes:
  - {matches: [{scheme: {exact: https}}], to: [{service: miss}]}
  - {matches: [{scheme: {exact: http}}], to: [{service: hit}]}
  requests:
  - {to: hit}
  - {send: ["x-forwarded-proto: https"], to: hit}

- host: headers
  routes:
  - matches:
    - headers: {X-Reader: {exact: ada}, x-branch: {prefix: north}}
    - headers: {x-card: {regexp: "[0-9]{3}"}}
    - headers: {x-staff: {}}
    - headers: {host: {exact: headers.matching.svc}}
    - headers: {x-bytes: {regexp: "caf.."}}
    to: [{service: hit}]
  - to: [{service: miss}]
  requests:
  - {send: ["x-reader: ada", "x-branch: northgate"], to: hit}
  - {send: ["x-reader: ada"], to: miss}
  - {send: ["x-reader: Ada", "x-branch: north"], to: miss}
  - {send: ["x-card: 123"], to: hit}
  - {send: ["x-card: 1234"], to: miss}
  - {send: ["x-staff:"], to: hit}
  - {url: "http://headers.matching.svc/", to: hit}
  - {send: ["x-bytes: café"], to: hit, oldestTo: miss}
  - {to: miss}

- host: not-headers
  routes:
  - {matches: [{notHeaders: {x-banned: {}, X-Plan: {prefix: trial}}}], to: [{service: hit}]}
  - to: [{service: miss}]
  requests:
  - {to: hit}
  - {send: ["x-plan: paid"], to: hit}
  - {send: ["x-plan: trial-30"], to: miss}
  - {send: ["x-banned: no"], to: miss}
  - {send: ["x-banned:"], to: miss}

- host: cookies
  routes:
  - matches:
    - cookies: {lang: {exact: cy}}
    - cookies: {seen: {}, desk: {prefix: east}}
    - cookies: {note: {regexp: "a.*z"}}
    to: [{service: hit}]
  - to: [{service: miss}]
  requests:
  - {send: ["cookie: lang=cy"], to: hit}
  - {send: ["cookie: one=1; lang=cy; two=2"], to: hit}
  - {send: ['cookie: lang="cy"'], to: hit}
  - {send: ["cookie: slang=cy"], to: miss}
  - {send: ["cookie: Lang=cy"], to: miss}
  - {send: ["cookie: lang=cyr"], to: miss}
  - {send: ["cookie: lang=en; lang=cy"], to: miss}
  - {send: ["cookie: desk=east2; seen=1"], to: hit}
  - {send: ["cookie: desk=east2; seen=1"], http2: true, to: hit}
  - {send: ["cookie: desk=east2"], to: miss}
  - {send: ["cookie: note=abcz"], to: hit}
  - {send: ["cookie: note=ab; other=z"], to: miss}

- host: query
  routes:
  - matches:
    - query: {sort: {exact: year}, page: {regexp: "[0-9]+"}}
    - query: {preview: {}}
    - query: {title: {prefix: "war%20"}}
    to: [{service: hit}]
  - to: [{service: miss}]
  requests:
  - {url: "/?page=3&sort=year", to: hit}
  - {url: "/?page=3x&sort=year", to: miss}
  - {url: "/?sort=year", to: miss}
  - {url: "/?preview", to: hit}
  - {url: "/?a=1&preview=0", to: hit}
  - {url: "/?nopreview=1", to: miss}
  - {url: "/?title=war%20poems", to: hit}

- host: ports
  routes:
  - {matches: [{port: 7000}], to: [{service: hit}]}
  - {matches: [{port: 80}], to: [{service: third}]}
  requests:
  - {url: ":7000/", to: hit, host: "ports.matching:7000"}
  - {url: ":80/", to: third}
  - {url: /, to: third}
  - {url: ":7001/", status: 404}

- host: callers
  routes:
  - {matches: [{from: {service: kiosk, revision: v2}}], to: [{service: hit}]}
  - {matches: [{from: {service: kiosk}}], to: [{service: third}]}
  - {matches: [{from: {stack: outside}, path: {exact: /guest}}], to: [{service: library}]}
  - to: [{service: miss}]
  requests:
  - {from: "matching/kiosk:v2", to: hit}
  - {from: "matching/kiosk:v1", to: third}
  - {from: "names/kiosk:v2", to: miss}
  - {from: "names/kiosk:v2", url: /guest, to: miss}
  - {url: /guest, to: library}
  - {to: miss}

# No rule of this host reads the path.
- host: verbatim
  routes: [{matches: [{path: {prefix: /}}], to: [{service: hit}]}]
  requests:
  - {url: /users/7/files/%2E%2E, path: /users/7/files/%2E%2E}
  - {url: '/a/../b/./%7Ec|d\e//%2e%2e;x/%00', path: '/a/../b/./%7Ec|d\e//%2e%2e;x/%00'}

- host: made-dots
  routes:
  - {matches: [{path: {prefix: /static}}], rewrite: {regexp: {pattern: "^/static(.*)$", substitution: '/public/\1'}}, to: [{service: hit}]}
  - {matches: [{path: {prefix: /join}}], rewrite: {regexp: {pattern: "join|-", substitution: ""}}, to: [{service: hit}], mirror: {service: miss}}
  - {rewrite: {regexp: {pattern: "^/gone.txt$", substitution: ""}}, to: [{service: hit}]}
  requests:
  - {url: /static../admin, status: 400, tries: 0, gets: {x-mesh-reason: refused}}
  - {url: /static%2e%2e/admin, status: 400, tries: 0}
  - {url: "/static..;x/admin", status: 400, tries: 0}
  - {url: "/static..?a=b", status: 400, tries: 0}
  - {url: /join/.-./admin, status: 400, tries: 0, mirrored: []}
  - {url: /join/%2-e%2-e/admin, status: 400, tries: 0}
  - {url: "/statica..b/c.txt?up=/../", path: "/public/a..b/c.txt?up=/../", sees: {x-mesh-path: null}}
  - {url: /gone.txt, path: /gone.txt}
