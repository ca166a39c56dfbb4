using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Reflection;
using static Worldcell.Tests.Check;

namespace Worldcell.Tests
{
    /// <summary>The package is generated, so a change in C could rename what a released program uses.</summary>
    internal static class CompatTests
    {
        /// <summary>With <c>FREEZE_TO</c> set, it also writes today's list to that file, for a new release.</summary>
        public static void EveryReleasedMemberRemains()
        {
            var members = typeof(World).Assembly.GetExportedTypes().SelectMany(Describe).OrderBy(line => line, StringComparer.Ordinal).ToList();
            if (Environment.GetEnvironmentVariable("FREEZE_TO") is { } path) File.WriteAllLines(path, members);
            var tests = typeof(CompatTests).Assembly;
            var released = tests.GetManifestResourceNames().SelectMany(name =>
            {
                using var list = new StreamReader(tests.GetManifestResourceStream(name)!);
                return list.ReadToEnd().Split(new[] { '\r', '\n' }, StringSplitOptions.RemoveEmptyEntries);
            }).ToList();
            True(released.Count > 0);
            Same(released.Except(members));
        }

        /// <summary>One line for each public member, the same on every runtime.</summary>
        private static IEnumerable<string> Describe(Type type) =>
            type.GetMembers(BindingFlags.Public | BindingFlags.Instance | BindingFlags.Static | BindingFlags.DeclaredOnly)
                .Select(member => member switch
                {
                    PropertyInfo property => $"{property.Name}{(property.CanWrite ? "=" : "")} {Name(property.PropertyType)}",
                    FieldInfo { IsLiteral: true } field when type.IsEnum => $"{field.Name} {field.GetRawConstantValue()}",
                    FieldInfo { IsSpecialName: false } field => $"{field.Name} {Name(field.FieldType)}",
                    ConstructorInfo constructor => $"new({Parameters(constructor)})",
                    MethodInfo { IsSpecialName: false } method => $"{method.Name}({Parameters(method)}) {Name(method.ReturnType)}",
                    _ => "",
                })
                .Where(line => line.Length > 0)
                .Select(line => $"{type.Name}.{line}");

        private static string Parameters(MethodBase method) =>
            string.Join(", ", method.GetParameters().Select(it => $"{Name(it.ParameterType)} {it.Name}{(it.IsOptional ? "?" : "")}"));

        private static string Name(Type type) =>
            type.IsGenericType ? $"{type.Name.Split('`')[0]}<{string.Join(", ", type.GetGenericArguments().Select(Name))}>" : type.Name;
    }
}
