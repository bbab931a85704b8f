-- Has wrk cycle through a file of paths. Arguments: the file, the token, the method and the depth.
-- There is no response(): with one, wrk copies every answer into Lua and becomes the slowest part.
local requests, at = {}, 0

function init(args)
  local file, token, method, depth = unpack(args)
  local headers = { Authorization = 'Bearer ' .. token, Depth = depth ~= '' and depth or nil }
  for path in io.lines(file) do
    table.insert(requests, wrk.format(method, path, headers))
  end
end

function request()
  at = at % #requests + 1
  return requests[at]
end

function done(summary)
  local e = summary.errors
  print(string.format('{"requests":%d,"bytes":%.0f,"microseconds":%d,"errors":%d}',
    summary.requests, summary.bytes, summary.duration, e.connect + e.read + e.write + e.status + e.timeout))
end
