-- Loads the host of a dialled address, and lets the question through only if that is a captured HTTP port.

-- A connection must go on within a second.
local FIRST_WAIT_MS = 800
-- Envoy keeps asking for a host, so after one wait in vain it is enough to look whether the host has come.
local LATER_WAIT_MS = 50
-- The addresses whose last wait was in vain.
local unanswered = {}

function envoy_on_request(request)
  local address = request:headers():get("x-mesh-dialled")
  local question = {[":method"] = "GET", [":path"] = "/", [":authority"] = address, ["x-mesh-dialled"] = "none"}
  local answer = request:httpCall("detour-load", question, nil, unanswered[address] and LATER_WAIT_MS or FIRST_WAIT_MS)
  unanswered[address] = answer[":status"] == "504" or nil
  if answer[":status"] ~= "421" then
    request:respond({[":status"] = "404"})
  end
end
