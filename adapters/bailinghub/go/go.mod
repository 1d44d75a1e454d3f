module hubspec/adapter

go 1.21
