// Ordinary Go, with small functions that the compiler inlines.
package main

import (
	"sort"
	"strconv"
)

func next(state uint32) uint32 { return state*69069 + 1 }

func word(number uint32) string { return strconv.Itoa(int(number % 997)) }

func main() {
	state := uint32(1)
	for round := 0; round < 40; round++ {
		numbers := make([]int, 20000)
		words := map[string]int{}
		for i := range numbers {
			state = next(state)
			numbers[i] = int(state)
			words[word(state)]++
		}
		sort.Ints(numbers)
	}
}
