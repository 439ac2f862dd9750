-- The load of tests/benchmarks/apis, for wrk. Its arguments are a method, a file of targets to take in turn, a file
-- with the body, and headers. "#" in a target or in the body stands for a number that is new each time.
-- With the method RECEIVE, it takes messages from a queue and deletes each, and only the deletes that succeed
-- count: Azurite hands one message to several receivers at once, all but one of which then fail.

local method, targets, body, headers = nil, {}, nil, {}
local sent, received, threads = 0, {}, {}
-- The messages that were deleted, and how long that took. The queue may be empty before the time is up.
deleted, seconds = 0, 0

local ffi = require("ffi")
ffi.cdef("int clock_gettime(int clock, long *time);")
local MONOTONIC, time, started = 1, ffi.new("long[2]"), nil

local function now()
  ffi.C.clock_gettime(MONOTONIC, time)
  return tonumber(time[0]) + tonumber(time[1]) / 1e9
end

function setup(thread)
  table.insert(threads, thread)
end

function init(arguments)
  method, started = arguments[1], now()
  for target in io.lines(arguments[2]) do
    table.insert(targets, target)
  end
  body = io.open(arguments[3], "rb"):read("*a")
  for index = 4, #arguments do
    local name, value = arguments[index]:match("(.-): (.*)")
    headers[name] = value
  end
  if method ~= "RECEIVE" then
    -- wrk then skips the bodies of answers.
    response = nil
  end
end

function request()
  sent = sent + 1
  local number = string.format("%09d", sent)
  local target = targets[sent % #targets + 1]:gsub("#", number)
  if method ~= "RECEIVE" then
    return wrk.format(method, target, headers, method ~= "GET" and body:gsub("#", number) or nil)
  end
  local message = table.remove(received)
  if not message then
    return wrk.format("GET", target, headers)
  end
  local path, query = target:match("(.-)%?(.*)")
  return wrk.format("DELETE", path .. "/" .. message.id .. "?popreceipt=" .. message.receipt .. "&" .. query, headers)
end

function response(status, _, answer)
  local id, receipt = answer:match("<MessageId>(.-)</MessageId>.*<PopReceipt>(.-)</PopReceipt>")
  if id then
    local escaped = receipt:gsub("%W", function(letter) return string.format("%%%02X", letter:byte()) end)
    table.insert(received, { id = id, receipt = escaped })
  elseif status == 204 then
    deleted, seconds = deleted + 1, now() - started
  end
end

function done(summary)
  local errors, thread, count, took = summary.errors, threads[1], summary.requests, summary.duration / 1e6
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  if thread:get("deleted") > 0 then
    count, took = thread:get("deleted"), thread:get("seconds")
  else
    failed = failed + errors.status
  end
  print(string.format('{"requests": %d, "seconds": %f, "failed": %d}', count, took, failed))
end
