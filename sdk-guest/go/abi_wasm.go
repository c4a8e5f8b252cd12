// Values as the component model's canonical ABI lays them out in memory. Every type that is used here is
// made of 32-bit words. wit-bindgen's Go would need a module from the network, and this needs none.

package turnbox

import (
	"encoding/binary"
	"unsafe"
)

// words are a value. A string or a list is two: its address and its length. A variant starts with its case.
type words []uint32

var (
	// lent is what the host may read, kept from the collector.
	lent [][]byte
	// received is what the host has written, by its address. It is nil until the runtime has started.
	received map[uint32][]byte
	// early is for WASI's adapter, which needs two pages before there is a heap.
	early     [3 << 13]uint64
	earlyUsed uint32
)

func init() { received = map[uint32][]byte{} }

func address[T any](items []T) uint32 {
	return uint32(uintptr(unsafe.Pointer(unsafe.SliceData(items))))
}

//go:wasmexport cabi_realloc
func allocate(_, _, _, size uint32) uint32 {
	if received == nil {
		start := earlyUsed
		earlyUsed += (size + 7) / 8
		return address(early[start:earlyUsed])
	}
	// Go aligns a size that is a multiple of 8 to that.
	memory := make([]byte, size/8*8+8)
	received[address(memory)] = memory
	return address(memory)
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

func take(at, length uint32) []byte {
	defer delete(received, at)
	return received[at][:length]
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
	before := len(lent)
	lent = append(lent, unsafe.Slice((*byte)(unsafe.Pointer(area)), unsafe.Sizeof(*area)))
	call(address(area[:]))
	clear(lent[before:])
	lent = lent[:before]
	return area[:]
}
