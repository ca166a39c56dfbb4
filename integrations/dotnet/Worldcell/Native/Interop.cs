using System;
using System.Diagnostics.CodeAnalysis;
using System.Runtime.InteropServices;
using System.Text;

namespace Worldcell.Native
{
    /// <summary>The conversions and checks that the generated members share.</summary>
    internal static unsafe class Interop
    {
#if UNITY_IOS && !UNITY_EDITOR
        public const string LibraryName = "__Internal";
#else
        public const string LibraryName = "worldcell_c";
#endif
        private const ulong NanosecondsPerTick = 100;

        public static void Check(Status status)
        {
            if (status != Status.Ok) throw new WorldcellException(status, Text(Abi.wc_last_error()));
        }

        /// <summary>Checks a call that may have nothing to give, and says whether it gave something.</summary>
        public static bool Found(Status status)
        {
            if (status == Status.None) return false;
            Check(status);
            return true;
        }

        /// <summary>Whether a list did not fit. If so, the buffer is now long enough.</summary>
        public static bool Grow<T>(Status status, UIntPtr count, ref T[] buffer)
        {
            if (status != Status.Capacity) return false;
            Reserve(ref buffer!, checked((int)count));
            return true;
        }

        /// <summary>Makes a buffer at least this long, with room to spare so that it soon stops growing.</summary>
        public static void Reserve<T>([NotNull] ref T[]? buffer, int length)
        {
            if (buffer == null) buffer = new T[length];
            else if (buffer.Length < length) buffer = new T[Math.Max(length, 2 * buffer.Length)];
        }

        /// <summary>The array behind an earlier result's bytes, or a longer one.</summary>
        public static Memory<byte> Reuse(ReadOnlyMemory<byte> earlier, int length)
        {
            var array = MemoryMarshal.TryGetArray(earlier, out var segment) ? segment.Array : null;
            Reserve(ref array, length);
            return array;
        }

        /// <summary>Copies lent bytes to the start of the room, which then starts after them.</summary>
        public static ReadOnlyMemory<byte> Append(byte* bytes, UIntPtr length, ref Memory<byte> room)
        {
            var copy = room.Slice(0, (int)length);
            new ReadOnlySpan<byte>(bytes, copy.Length).CopyTo(copy.Span);
            room = room.Slice(copy.Length);
            return copy;
        }

        public static void CheckLength(int expected, int length, string name)
        {
            if (length != expected) throw new ArgumentException($"It has {length} items, not {expected} as the first has.", name);
        }

        public static ObjectHandle Handle(NativeObject? value, string name) =>
            value?.Handle ?? throw new ArgumentNullException(name);

        public static UIntPtr Size(long value) =>
            value >= 0 ? (UIntPtr)value : throw new ArgumentOutOfRangeException(nameof(value), value, "A count, size or index cannot be negative.");

        public static ulong Nanoseconds(TimeSpan value) =>
            (ulong)value.Ticks <= ulong.MaxValue / NanosecondsPerTick
                ? (ulong)value.Ticks * NanosecondsPerTick
                : throw new ArgumentOutOfRangeException(nameof(value), value, "A time must be from 0 to 584 years.");

        public static TimeSpan Time(ulong nanoseconds) => new TimeSpan((long)(nanoseconds / NanosecondsPerTick));

        public static byte[] Utf8(string? text, string name)
        {
            if (text == null) throw new ArgumentNullException(name);
            if (text.Contains('\0')) throw new ArgumentException("It has a zero character, which would cut it short.", name);
            return Encoding.UTF8.GetBytes(text + "\0");
        }

        public static string Text(byte[] buffer, UIntPtr countWithZero) => Encoding.UTF8.GetString(buffer, 0, (int)countWithZero - 1);

        public static string Text(byte* text) => Marshal.PtrToStringUTF8((IntPtr)text);
    }
}
