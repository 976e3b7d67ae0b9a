-- Puts back the Host that the caller sent, once the route is chosen.
function envoy_on_request(request)
  local headers = request:headers()
  headers:replace(":authority", headers:get("x-mesh-host") or "")
end
