std = "luajit"
max_line_length = 100
files["bench/senders"] = {globals = {"init", "request"}, read_globals = {"wrk"}}
files["bench/peers"] = {globals = {"step"}, read_globals = {"box", "redis"}}
