-- Routes a captured request by the address that was dialled, whatever its Host says.

-- Hands the request to one of the placeholder's routes, which send it on to that address.
local function pass_on(request, route)
  request:streamInfo():dynamicMetadata():set("mesh", route, true)
  request:headers():replace(":authority", "placeholder.invalid")
  request:clearRouteCache()
end

function envoy_on_request(request)
  local headers = request:headers()
  if headers:get(":method") == "CONNECT" then
    return pass_on(request, "connect")
  end
  headers:replace(":authority", headers:get("x-mesh-dialled"))
  request:clearRouteCache()
  -- Reading the route's metadata makes Envoy look the route up.
  request:metadata()
  local route = request:streamInfo():routeName()
  if route == "" or route == "unknown-host" then
    pass_on(request, "unrouted")
  end
end
