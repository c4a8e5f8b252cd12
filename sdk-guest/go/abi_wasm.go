// Values as the component model's canonical ABI lays them out in memory. Every type that is used here is
// made of 32-bit words. wit-bindgen's Go would need a module from the network, and this needs none.

package turnbox

import (
	"encoding/binary"
	"runtime/debug"
	"sync"
	"unsafe"
)

// words are a value. A string or a list is two: its address and its length. A variant starts with its case.
type words []uint32

var (
	// lent is what the host may read, kept from the collector.
	lent [][]byte
	// inbox is where the host writes. It is outside the heap, since the allocator and the collector
	// read the clock, and nothing may call the host while that is writing.
	inbox struct{ start, used, size uint32 }
	// calling is held from a call until its answer has been taken from the inbox.
	calling sync.Mutex
	// usualGC is put back once a tool has its input.
	usualGC int
)

func init() {
	// WASI's adapter keeps what it has been given so far.
	inbox.used, inbox.size = 0, 0
	usualGC = debug.SetGCPercent(-1)
}

//go:linkname sbrk runtime.sbrk
func sbrk(size uintptr) unsafe.Pointer

//go:wasmimport wasi_snapshot_preview1 adapter_monotonic_clock_set_paused
func pauseClock(isPaused bool)

//go:wasmexport cabi_realloc
//go:nosplit
func allocate(_, _, _, size uint32) uint32 {
	size = (size + 7) &^ 7
	if inbox.used+size > inbox.size || inbox.start == 0 {
		inbox.size = max(size, inbox.size+inbox.size/2, 1<<16)
		inbox.start, inbox.used = uint32(uintptr(sbrk(uintptr(inbox.size)))), 0
	}
	inbox.used += size
	return inbox.start + inbox.used - size
}

// exclusively gives what ends a call, and frees what was lent and received for it.
func exclusively() func() {
	calling.Lock()
	return func() {
		lent, inbox.used = nil, 0
		calling.Unlock()
	}
}

func address[T any](items []T) uint32 {
	return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(items))))
}

func lend(bytes []byte) words {
	// A copy is on the heap, where nothing moves it.
	own := append(make([]byte, 0, len(bytes)/8*8+8), bytes...)
	lent = append(lent, own)
	return words{address(own), uint32(len(own))}
}

func lendText(text string) words { return lend([]byte(text)) }

// lendValue gives the address of these values, one after another.
func lendValue(values ...words) uint32 {
	var bytes []byte
	for _, value := range values {
		for _, word := range value {
			bytes = binary.LittleEndian.AppendUint32(bytes, word)
		}
	}
	return lend(bytes)[0]
}

func lendList[T any](items []T, lendOne func(T) words) words {
	values := make([]words, len(items))
	for index, item := range items {
		values[index] = lendOne(item)
	}
	return words{lendValue(values...), uint32(len(items))}
}

// take copies what the host has written.
func take(at, length uint32) []byte {
	if length == 0 {
		return []byte{}
	}
	return append([]byte{}, unsafe.Slice((*byte)(unsafe.Add(nil, at)), length)...)
}

func (value words) bytes() []byte { return take(value[0], value[1]) }

func (value words) text() string { return string(value.bytes()) }

// texts takes a list whose items are each this many strings.
func (value words) texts(each uint32) []string {
	list, texts := take(value[0], value[1]*each*8), []string{}
	for ; len(list) > 0; list = list[8:] {
		texts = append(texts, words{binary.LittleEndian.Uint32(list), binary.LittleEndian.Uint32(list[4:])}.text())
	}
	return texts
}

// result takes apart a result whose error is the host's.
func (value words) result() (words, error) {
	if value[0] != 0 {
		return nil, &Error{value[1:].text(), value[3:].text()}
	}
	return value[1:], nil
}

// answer makes a call that writes its result at an address.
func answer(call func(at uint32)) words {
	area := new([12]uint32)
	lent = append(lent, unsafe.Slice((*byte)(unsafe.Pointer(area)), unsafe.Sizeof(*area)))
	// A stack that grows on the way into allocate reads the clock too.
	pauseClock(true)
	call(address(area[:]))
	pauseClock(false)
	return area[:]
}
