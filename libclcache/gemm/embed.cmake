# cmake -DOUTPUT=FILE -DFILES=LIST -P embed.cmake writes the rows of the table in sources.c.
set(rows "")
foreach(path ${FILES})
    get_filename_component(name ${path} NAME)
    file(READ ${path} bytes HEX)
    string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes ${bytes})
    string(APPEND rows "{.name = \"${name}\", .data = (const char[]){${bytes}0}},\n")
endforeach()
file(WRITE ${OUTPUT} "${rows}")
