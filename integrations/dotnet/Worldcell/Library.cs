using Worldcell.Native;

namespace Worldcell
{
    /// <summary>The native library's version and constants.</summary>
    public static partial class Library
    {
        /// <summary>The release of the native library that is running, such as "0.2.0".</summary>
        public static unsafe string RunningVersion => Interop.Text(Abi.wc_version_string());
    }
}
