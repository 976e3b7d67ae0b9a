-- Sets the cookie that a route offers, unless the backend has set one of that name.
function envoy_on_response(response)
  local headers = response:headers()
  local offer = headers:get("x-mesh-cookie")
  if offer == nil then
    return
  end
  headers:remove("x-mesh-cookie")
  local name = offer:match("^[^=]*")
  for i = 0, headers:getNumValues("set-cookie") - 1 do
    if headers:getAtIndex("set-cookie", i):match("^%s*([^=%s]*)") == name then
      return
    end
  end
  headers:add("set-cookie", offer)
end
