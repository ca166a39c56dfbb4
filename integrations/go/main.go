// A wolf walks through a player's view, in Go over worldcell's C ABI.
package main

// #cgo pkg-config: worldcell
// #include <worldcell.h>
import "C"

import (
	"errors"
	"fmt"
	"log"
	"runtime"
	"time"
)

// call runs the functions until one fails. The cause belongs to an OS thread, so the goroutine
// stays on one until it has been read.
func call(functions ...func() C.wc_status) error {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for _, function := range functions {
		if function() < 0 {
			return errors.New(C.GoString(C.wc_last_error()))
		}
	}
	return nil
}

type world struct {
	handle *C.wc_world
	output *C.wc_tick_output
}

func newWorld() (*world, error) {
	var config C.wc_config
	w := new(world)
	err := call(
		func() C.wc_status { return C.wc_config_init(&config, C.sizeof_wc_config) },
		func() C.wc_status { return C.wc_world_new(&config, &w.handle) },
		func() C.wc_status { return C.wc_tick_output_new(&w.output) })
	if err != nil {
		return nil, errors.Join(err, w.close())
	}
	return w, nil
}

func (w *world) close() error {
	return call(
		func() C.wc_status { return C.wc_tick_output_free(w.output) },
		func() C.wc_status { return C.wc_world_free(w.handle) })
}

func (w *world) spawn(key uint64) (id C.wc_entity_id, err error) {
	var entity C.wc_entity
	err = call(
		func() C.wc_status { return C.wc_entity_init(&entity, C.sizeof_wc_entity) },
		func() C.wc_status {
			entity.has_key, entity.key = 1, C.uint64_t(key)
			return C.wc_world_spawn(w.handle, &entity, &id)
		})
	return id, err
}

func (w *world) addWitness(entity C.wc_entity_id, radius float32) error {
	var witness C.wc_witness
	var id C.wc_witness_id
	return call(
		func() C.wc_status { return C.wc_witness_init(&witness, C.sizeof_wc_witness) },
		func() C.wc_status {
			witness.entity, witness.radius = entity, C.float(radius)
			return C.wc_world_add_witness(w.handle, &witness, &id)
		})
}

func (w *world) move(entity C.wc_entity_id, x, y float32) error {
	return call(func() C.wc_status {
		return C.wc_world_set_position(w.handle, entity, C.float(x), C.float(y))
	})
}

// tick gives the packets, and the keys of their leaves, enters and updates in that order.
func (w *world) tick(now time.Duration) ([]C.wc_packet, []C.uint64_t, error) {
	var stats C.wc_tick_stats
	var items C.wc_items
	err := call(
		func() C.wc_status { return C.wc_world_tick(w.handle, C.uint64_t(now), w.output) },
		func() C.wc_status { return C.wc_tick_output_stats(w.output, &stats, C.sizeof_wc_tick_stats) },
		func() C.wc_status { return C.wc_items_init(&items, C.sizeof_wc_items) })
	items.capacity = stats.leaves + stats.enters + stats.updates
	if err != nil || items.capacity == 0 {
		return nil, nil, err
	}
	packets, keys := make([]C.wc_packet, stats.packets), make([]C.uint64_t, items.capacity)

	// Go memory that a struct points to must be pinned for the call.
	var pinner runtime.Pinner
	defer pinner.Unpin()
	pinner.Pin(&keys[0])
	items.keys = &keys[0]

	var count C.size_t
	return packets, keys, call(
		func() C.wc_status {
			return C.wc_tick_output_packets(w.output, &packets[0], C.sizeof_wc_packet, stats.packets, &count)
		},
		func() C.wc_status { return C.wc_tick_output_items(w.output, 0, stats.packets, &items, &count) })
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	w, err := newWorld()
	check(err)
	player, err := w.spawn(1)
	check(err)
	wolf, err := w.spawn(2)
	check(err)
	check(w.addWitness(player, 100))

	for tick := 1; tick <= 3; tick++ {
		check(w.move(wolf, 40*float32(tick), 0))
		packets, keys, err := w.tick(time.Duration(tick) * 50 * time.Millisecond)
		check(err)
		for _, p := range packets {
			leaves, enters, updates := keys[:p.leaves], keys[p.leaves:][:p.enters], keys[p.leaves+p.enters:][:p.updates]
			keys = keys[p.leaves+p.enters+p.updates:]
			fmt.Printf("tick %d, to %d: leaves %v, enters %v, updates %v\n", tick, p.witness_key, leaves, enters, updates)
		}
	}
	check(w.close())
}
