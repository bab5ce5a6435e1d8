package main

import (
	"container/list"
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"
)

var hash uint32

func fold(value uint32) { hash = hash*31 + value }

func run(phase string, keys []uint32) time.Duration {
	start := time.Now()
	switch phase {
	case "hash_insert", "hash_get":
		entries := map[uint32]uint32{}
		for i, key := range keys {
			entries[key] = uint32(i)
		}
		filled := time.Now()
		for i := len(keys) - 1; i >= 0; i-- {
			fold(entries[keys[i]])
		}
		if phase == "hash_insert" {
			return filled.Sub(start)
		}
		return time.Since(filled)
	case "list":
		links := list.New()
		for _, key := range keys {
			links.PushBack(key)
		}
		for link := links.Front(); link != nil; link = link.Next() {
			fold(link.Value.(uint32))
		}
		return time.Since(start)
	}
	var values []uint32
	for _, key := range keys {
		values = append(values, key)
	}
	if phase == "vector_sort" {
		start = time.Now()
		slices.Sort(values)
	}
	taken := time.Since(start)
	for ; len(values) > 0; values = values[1:] {
		fold(values[0])
	}
	if phase == "queue" {
		return time.Since(start)
	}
	return taken
}

func main() {
	n, _ := strconv.Atoi(os.Args[2])
	keys := make([]uint32, n)
	for i := range keys {
		keys[i] = uint32(i)
	}
	for last, state := n-1, 1; last > 0; last-- {
		state = state * 48271 % 2147483647
		other := state % (last + 1)
		keys[last], keys[other] = keys[other], keys[last]
	}
	taken := run(os.Args[1], keys)
	fmt.Printf("%v seconds=%v\n", hash, taken.Seconds())
}
