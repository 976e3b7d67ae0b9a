-- The scripts of the detour start with this.

-- With the wait for a first byte that comes before it, a connection goes on within a second.
local FIRST_WAIT_MS = 800
-- Envoy keeps asking for a host, so after one wait in vain it is enough to look whether the host has come.
local LATER_WAIT_MS = 50
-- When each address was last asked about in vain.
local unanswered = {}

-- Loads the host of an address, and reports whether it is a captured HTTP port.
local function is_http(request, address)
  local question = {[":method"] = "GET", [":path"] = "/", [":authority"] = address, ["x-mesh-dialled"] = "none"}
  local answer = request:httpCall("detour-load", question, nil, unanswered[address] and LATER_WAIT_MS or FIRST_WAIT_MS)
  unanswered[address] = answer[":status"] == "504" and os.time() or nil
  return answer[":status"] == "421"
end

local function has_route(request)
  -- Reading the route's metadata makes Envoy look the route up.
  request:metadata()
  return request:streamInfo():routeName() ~= ""
end
