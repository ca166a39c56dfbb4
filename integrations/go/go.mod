module worldcell/example

go 1.21
