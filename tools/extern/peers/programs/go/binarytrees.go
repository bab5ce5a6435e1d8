package main

import (
	"fmt"
	"os"
	"strconv"
)

type node struct{ left, right *node }

func (n *node) count() int {
	if n.left == nil {
		return 1
	}
	return 1 + n.left.count() + n.right.count()
}

// An arena hands out its nodes in turn. A nil one takes them from the heap.
type arena []node

func newArena(depth int) arena {
	if os.Args[3] != "arena" {
		return nil
	}
	return make(arena, 2<<depth)
}

func (a *arena) build(depth int) (n *node) {
	if *a == nil {
		n = new(node)
	} else {
		n, *a = &(*a)[0], (*a)[1:]
	}
	if depth > 0 {
		n.left, n.right = a.build(depth-1), a.build(depth-1)
	}
	return n
}

func churn(depth, trees int) (nodes int) {
	whole := newArena(depth)
	for ; trees > 0; trees-- {
		free := whole
		nodes += free.build(depth).count()
	}
	return nodes
}

func main() {
	depth, _ := strconv.Atoi(os.Args[1])
	threads, _ := strconv.Atoi(os.Args[2])
	fmt.Println(churn(depth+1, 1))
	kept := newArena(depth)
	longLived := kept.build(depth)
	for d := 4; d <= depth; d += 2 {
		counts := make(chan int)
		for t := 0; t < threads; t++ {
			go func(trees int) { counts <- churn(d, trees) }((1<<(depth+4-d) + t) / threads)
		}
		nodes := 0
		for t := 0; t < threads; t++ {
			nodes += <-counts
		}
		fmt.Println(nodes)
	}
	fmt.Println(longLived.count())
}
