// Makes 51 nested calls, for which the stack must grow several times.
package main

type tree struct{ size int }

//go:noinline
func (t *tree) grow(depth int) int {
	var pad [128]int
	pad[depth%128] = depth
	if depth == 0 {
		return t.size
	}
	return t.grow(depth-1) + pad[depth%128]
}

func main() { println("finished", (&tree{}).grow(50)) }
