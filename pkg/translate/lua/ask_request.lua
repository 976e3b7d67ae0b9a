
-- Lets a request on to the filter on_demand only once that has its answer, as it would wait without end.
function envoy_on_request(request)
  local headers = request:headers()
  local address = headers:get("x-mesh-dialled")
  if headers:get(":method") == "CONNECT" then
    headers:replace(":authority", "placeholder.invalid")
    request:streamInfo():dynamicMetadata():set("mesh", "connect", true)
    return request:clearRouteCache()
  end
  headers:replace(":authority", address)
  request:clearRouteCache()
  if not has_route(request) and (unanswered[address] == os.time() or not is_http(request, address)) then
    request:headers():replace(":authority", "placeholder.invalid")
    request:clearRouteCache()
  end
end
