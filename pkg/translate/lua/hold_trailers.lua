
-- Holds trailers back while the filter on_demand pauses a request. They would end the pause, and the request would get 404.
function envoy_on_request(request)
  if has_route(request) then
    return
  end
  local address = request:headers():get("x-mesh-dialled")
  for _ in request:bodyChunks() do
  end
  local function paused()
    return request:streamInfo():routeName() == ""
  end
  if request:trailers() == nil or not paused() then
    return
  end
  -- Each question passes a little time.
  while paused() and is_http(request, address) do
  end
  -- As the pause ends, Envoy sends the trailers on although they are held here. To return would send them again.
  while not paused() do
    request:httpCall("detour-load", {[":method"] = "GET", [":path"] = "/", [":authority"] = address, ["x-mesh-sleep"] = "1"}, nil, 0)
  end
end
