-- The benchmark's script. It leaves the totals by which the table is checked as they were.
function transform(record)
  if not record.email:find("@", 1, true) then
    error("the address has no @")
  end
  record.email = record.email:lower()
  record.name = record.name:sub(1, 1):upper() .. record.name:sub(2)
  return record
end
