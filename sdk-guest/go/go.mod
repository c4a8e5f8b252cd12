module turnbox

go 1.24
