using System;
using System.Linq;
using System.Reflection;

namespace Worldcell.Tests
{
    /// <summary>Runs each public static method of each class whose name ends in "Tests".</summary>
    internal static class Runner
    {
        private static int Main(string[] filters)
        {
            var tests = typeof(Runner).Assembly.GetTypes()
                .Where(type => type.Name.EndsWith("Tests", StringComparison.Ordinal))
                .SelectMany(type => type.GetMethods(BindingFlags.Public | BindingFlags.Static))
                .Where(test => filters.All(filter => test.Name.Contains(filter)))
                .ToList();
            var failures = tests.Count(Fails);
            Console.WriteLine($"{tests.Count - failures} passed, {failures} failed");
            return failures == 0 && tests.Count > 0 ? 0 : 1;
        }

        private static bool Fails(MethodInfo test)
        {
            try
            {
                test.Invoke(null, null);
                return false;
            }
            catch (TargetInvocationException failure)
            {
                Console.WriteLine($"{test.Name}: {failure.InnerException}");
                return true;
            }
        }
    }
}
