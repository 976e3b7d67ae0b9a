
-- Holds trailers back while the filter on_demand pauses a request. They would end the pause, and the request would get 404.
function envoy_on_request(request)
  if has_route(request) then
    return
  end
  local address = request:headers():get("x-mesh-dialled")
  for _ in request:bodyChunks() do
  end
  if request:trailers() == nil then
    return
  end
  -- Lua cannot sleep, and each question passes a little time.
  while request:streamInfo():routeName() == "" and is_http(request, address) do
  end
end
