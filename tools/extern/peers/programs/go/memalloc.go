package main

import (
	"fmt"
	"os"
	"strconv"
)

// Global, or the block would be on the stack.
var block *[6]int

func main() {
	n, _ := strconv.Atoi(os.Args[2])
	sum := 0
	if os.Args[1] == "pairs" {
		for i := 0; i < n; i++ {
			block = &[6]int{i}
			sum += block[0]
		}
	} else {
		blocks := make([]*[3]int, n)
		for round := 0; round < 10; round++ {
			for i := range blocks {
				blocks[i] = &[3]int{i}
			}
			for i := range blocks {
				sum, blocks[i] = sum+blocks[i][0], nil
			}
		}
	}
	fmt.Println(sum)
}
