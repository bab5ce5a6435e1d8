package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

func scalarSum(x []float64) (sum float64) {
	for _, value := range x {
		sum += value * value
	}
	return sum
}

// Go has no vector types; separate sums are the nearest thing.
func vectorSum(x []float64) float64 {
	var a, b, c, d float64
	for ; len(x) >= 4; x = x[4:] {
		a, b, c, d = a+x[0]*x[0], b+x[1]*x[1], c+x[2]*x[2], d+x[3]*x[3]
	}
	return a + b + c + d + scalarSum(x)
}

func main() {
	n, _ := strconv.Atoi(os.Args[1])
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(i%1000) * 0.001
	}
	sum := scalarSum
	if os.Args[2] == "vector" {
		sum = vectorSum
	}
	start := time.Now()
	fmt.Printf("%v seconds=%v\n", sum(x), time.Since(start).Seconds())
}
