-- Notes a path that another rule would take if a backend decoded or merged its slashes.
--
-- A filter can look a route up only once, so several filters run this script in turn.
-- The first only takes the request off the route that brought it here. Each later one tries one reading.

local function readings(path)
  local function merged(text)
    return (text:gsub("//+", "/"))
  end
  local slashes = path:gsub("%%2[Ff]", "/")
  local backslashes = slashes:gsub("%%5[Cc]", "/")
  return {merged(path), slashes, merged(slashes), backslashes, merged(backslashes)}
end

function envoy_on_request(request)
  local notes, headers = request:streamInfo():dynamicMetadata(), request:headers()
  local turn = (notes:get("mesh") or {}).compared or 0
  notes:set("mesh", "compared", turn + 1)

  local path, query = headers:get(":path"):match("^([^?]*)(.*)$")
  local reading = readings(path)[turn]
  if reading and reading ~= path then
    -- Envoy looked the route up to find this script.
    local rule = request:streamInfo():routeName()
    headers:replace(":path", reading .. query)
    request:clearRouteCache()
    -- Reading the route's metadata makes Envoy look it up again.
    request:metadata()
    if request:streamInfo():routeName() ~= rule then
      notes:set("mesh", "ambiguous", true)
    end
    headers:replace(":path", path .. query)
  end
  request:clearRouteCache()
end
