package main

import (
	"runtime"
	"strings"
	"testing"
	"unsafe"
)

func Example() {
	main()
	// Output:
	// tick 1, to 1: leaves [], enters [2], updates []
	// tick 2, to 1: leaves [], enters [], updates [2]
	// tick 3, to 1: leaves [2], enters [], updates []
}

func TestAnErrorNamesItsCause(t *testing.T) {
	w, err := newWorld()
	check(err)
	check(w.close())
	if _, err := w.spawn(1); err == nil || !strings.Contains(err.Error(), "has been freed") {
		t.Fatalf("a spawn in a freed world gave %v", err)
	}
}

// The collector follows whatever looks like an address in its heap, and stops the program if that
// is not an object. A handle grows with each reuse of its slot, so none may ever get there.
func TestTheCollectorIgnoresHandles(t *testing.T) {
	var held []unsafe.Pointer
	for reuse := 0; reuse < 13000; reuse++ {
		w, err := newWorld()
		check(err)
		held = append(held, unsafe.Pointer(w.handle), unsafe.Pointer(w.output))
		check(w.close())
	}
	runtime.GC()
	for _, handle := range held {
		if top := uintptr(handle) >> 56; top == 0 || top == 0xFF {
			t.Fatalf("the handle %p could be an address", handle)
		}
	}
}
