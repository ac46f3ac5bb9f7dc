# Temporal's workflowcheck follows every call. These reach the runtime's collector and caches through reflection,
# which it takes for goroutines and map order; what they return depends on their input alone.
decls:
  encoding/json.Unmarshal: false
  (*encoding/json.Decoder).Decode: false
  github.com/pawl/pawl/internal/textutil.Clean: false
  # It calls fmt.Fprintf, but only on a buffer of its own.
  github.com/pawl/pawl/internal/store.ASCII: false
