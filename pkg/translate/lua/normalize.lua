-- Normalizes the path, after which Envoy chooses the route again.

local function decode(hex)
  return string.char(tonumber(hex, 16)):match("[0-9A-Za-z._~-]")
end

local function encode(character)
  return string.format("%%%02X", character:byte())
end

local function normalize_escapes(segment)
  return (segment:gsub("%%(%x%x)", decode):gsub("[^!-~]", encode):gsub('["<>`{|}^]', encode))
end

function envoy_on_request(request)
  local path, query = request:headers():get(":path"):match("^([^?]*)(.*)$")
  local kept, ends_in_dots = {}, false
  for segment in path:gsub("\\", "/"):gmatch("/([^/]*)") do
    local dots = segment:match("^(%.%.?);") or segment:gsub("%%2[Ee]", ".")
    ends_in_dots = dots == "." or dots == ".."
    if dots == ".." then
      table.remove(kept)
    elseif dots ~= "." then
      table.insert(kept, normalize_escapes(segment))
    end
  end
  if ends_in_dots then
    table.insert(kept, "")
  end
  request:headers():replace(":path", "/" .. table.concat(kept, "/") .. query)
end
