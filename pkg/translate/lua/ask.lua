-- Asks whether the address of a tunnelled connection is that of an HTTP host, which loads the host.

-- With the wait for a first byte that may follow, a connection goes on within a second.
local FIRST_WAIT_MS = 800
-- Envoy keeps asking for a host, so after one wait in vain the next connections only look whether it has come.
local LATER_WAIT_MS = 50
local unanswered = {}

function envoy_on_request(request)
  local address = request:headers():get(":authority")
  local question = {[":method"] = "GET", [":path"] = "/", [":authority"] = address, ["x-mesh-dialled"] = "none"}
  local answer = request:httpCall("detour-load", question, nil, unanswered[address] and LATER_WAIT_MS or FIRST_WAIT_MS)
  local status = answer[":status"]
  unanswered[address] = status == "504" or nil
  if status == "421" then
    request:headers():replace("x-mesh-http", "true")
  end
end
