
-- Marks a tunnel whose address is HTTP.
function envoy_on_request(request)
  if is_http(request, request:headers():get(":authority")) then
    request:headers():replace("x-mesh-http", "true")
    request:clearRouteCache()
  end
end
