module go-format

go 1.24

require turnbox v0.0.0

replace turnbox => ../../sdk-guest/go
