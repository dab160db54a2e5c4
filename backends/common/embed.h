/* Puts a source file into the program. The compiler's dependency files do not mention it, so the
 * build has to. */
#pragma once

/* Defines `name` as the text of a file, given by its path in the project. */
#define EMBED(name, path)                                                                          \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" SOURCE_FOLDER path                       \
            "\"\n.byte 0\n.popsection");                                                           \
    __attribute__((visibility("hidden"))) extern const char(name)[]
